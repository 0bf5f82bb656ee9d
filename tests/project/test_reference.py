"""The reference page lists the public names, each with its summary."""

import reference


def test_the_page_is_the_codes():
    assert reference.PAGE.read_text().endswith(reference.tables()), "run python tests/support/reference.py"
