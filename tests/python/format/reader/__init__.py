"""A reader of directory stores that follows docs/reference/format.md, and so tests it.

Where it disagrees with Cairn, mend the page first, and then this from the page. It reads only
undamaged stores, and asserts whatever the page promises.
"""
