"""Counts how many of pdftotext's words Cairn finds in a folder of PDF files.

Usage: pdf_words.py DIR [CAIRN]. It fails below 98%. Every use of a word counts, after NFKC.
"""

import re
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

TARGET = 0.98
# Cairn's own marks and remarks must not pass for words of the file.
REMARK = re.compile(r"^\[(Page \d|The fonts do not|Not read).*\]$", re.MULTILINE)


def words(*command: str | Path) -> Counter[str]:
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", REMARK.sub("", text))))


def main(folder: str, binary: str = "target/release/cairn") -> int:
    found = expected = 0
    files = sorted(Path(folder).glob("*.pdf"))
    with tempfile.TemporaryDirectory() as store:
        cairn = [binary, "--store", store]
        for file in files:
            content = file.read_bytes()
            subprocess.run([*cairn, "write", "/f"], input=content, capture_output=True, check=True)
            theirs, ours = words("pdftotext", file, "-"), words(*cairn, "cat", "--text", "/f")
            shared = (theirs & ours).total()
            found, expected = found + shared, expected + theirs.total()
            print(f"{shared / max(theirs.total(), 1):7.2%}  {file.name}")
    print(f"{found / max(expected, 1):7.2%}  of {expected} words in {len(files)} files")
    return int(not expected or found < TARGET * expected)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
