"""The schema that a model is shown, and the way back from its values to the API's."""
