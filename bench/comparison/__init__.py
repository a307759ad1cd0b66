"""The parts of compare.py. Each side runs in a process of its own."""
