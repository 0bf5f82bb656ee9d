"""Keeps users' text, such as an agent's name, as plain text wherever it is shown."""


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that a name can't move the cursor or forge a line."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def shortened(text: str, length: int) -> str:
    """Printable text with its middle cut out if need be. Paths tend to differ at their ends."""
    text, head = printable(text), length // 3
    return text if len(text) <= length else f"{text[:head]}…{text[head + 1 - length :]}"


def spreadsheet_text(text: str) -> str:
    """Printable text that a spreadsheet won't run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
