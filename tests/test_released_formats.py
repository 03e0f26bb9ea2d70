"""Everything that version 0.1.0 stored must open whole.

`released/0.1.0.zip` was written by that version, from the demo clip and the toy shapes. Its `expected.json` holds what
that version itself read back. Never make it again with a later version; add another file beside it.
"""

import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import yaml
from footage import played
from PIL import Image
from programs import Service, Webhook, eventually
from shapes import picture, write_shapes


@pytest.fixture
def expected(tmp_path):
    """Unpacks the files into the test's folder."""
    shutil.unpack_archive(Path(__file__).parent / "released/0.1.0.zip", tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())
