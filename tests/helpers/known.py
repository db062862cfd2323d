"""Exact values of both games, computed independently of this package."""

import json
from pathlib import Path

KNOWN = json.loads(Path(__file__).with_name("known_values.json").read_bytes())
