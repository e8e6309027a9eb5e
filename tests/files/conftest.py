import pytest

from repset.tables.files import read_file, write_file


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the path."""

    def save(content, name="in.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def rewritten(tmp_path):
    """Read a file, write its rows (after any change) under another name, and give that path."""

    def rewrite(source, name, change=lambda cells: cells):
        table = read_file(source)
        write_file(change(table.cells), tmp_path / name, table)
        return tmp_path / name

    return rewrite
