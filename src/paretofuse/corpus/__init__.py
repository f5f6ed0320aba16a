"""Users' tables and manifests, and the synthetic corpus of the demo."""
