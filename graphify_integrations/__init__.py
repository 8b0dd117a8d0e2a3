"""Explainable tool retrieval for LangChain and LlamaIndex agents."""
