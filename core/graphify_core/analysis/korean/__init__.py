"""Korean, which is translated into English API words, stem by stem."""
