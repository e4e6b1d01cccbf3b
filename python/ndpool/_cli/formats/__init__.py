"""The file formats. `files.py` chooses a reader among them, and `stores.py` a writer."""
