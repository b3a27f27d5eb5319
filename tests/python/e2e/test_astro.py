"""The `astro` profile through the official MCP client: from uploads to a report."""

import pytest

from support.cairn import call
from support.documents import OFFICE, archive, links

pytestmark = pytest.mark.anyio


def workbook(orders):
    """A title, an empty row, and then a table that starts in column B."""

    def text(place, value):
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'

    rows = [f'<row r="1">{text("A1", "Orders")}</row>']
    rows.append(f'<row r="3">{text("B3", "day")}{text("C3", "units")}</row>')
    for n in range(4, 4 + orders):
        cells = f'<c r="B{n}" s="1"><v>45351</v></c><c r="C{n}"><v>{n - 4}</v></c>'
        rows.append(f'<row r="{n}">{cells}</row>')
    sheet = f'<sheet xmlns:r="{OFFICE}" name="Q1" sheetId="1" r:id="r1"/>'
    formats = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
    data = "".join(rows)
    return archive(
        {
            "_rels/.rels": links(("officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f"<workbook><sheets>{sheet}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": links(("worksheet", "worksheets/sheet1.xml")),
            "xl/styles.xml": f"<styleSheet>{formats}</styleSheet>",
            "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{data}</sheetData></worksheet>",
        }
    )


async def all_rows(client, path):
    rows, offset = [], 0
    while offset is not None:
        page = await call(client, "read_table", path=path, offset=offset, limit=500)
        rows += page["rows"]
        offset = page["nextOffset"]
    return rows


async def test_a_report_is_made_from_uploads(cairn):
    brief = "<w:body><w:p><w:r><w:t>Total the orders.</w:t></w:r></w:p></w:body>"
    cairn.run("write", "/1", stdin=archive({"word/document.xml": brief}))
    cairn.run("write", "/2", stdin=workbook(3000))
    cairn.run("write", "/3", stdin="item;price\r\nThé;1,5\r\n".encode("utf-16"))
    cairn.run("write", "/4", stdin=workbook(5)[:-30])

    async with cairn.client("--profile", "astro") as client:
        assert (await call(client, "read_file", path="/1"))["text"] == "Total the orders."
        table = {"name": "Q1", "preamble": ["Orders"], "columns": ["day", "units"], "rows": 3000}
        assert (await call(client, "inspect_file", path="/2"))["tables"] == [
            table | {"headerRow": 3}
        ]
        orders = await all_rows(client, "/2")
        assert orders == [["2024-02-29T00:00:00.000Z", n] for n in range(3000)]
        assert await all_rows(client, "/3") == [["Thé", "1,5"]]

        for arguments, cause in [({"path": "/2", "sheet": "x"}, "Q1"), ({"path": "/4"}, "damaged")]:
            result = await client.call_tool("read_table", arguments)
            assert result.is_error
            assert cause in result.content[0].text

        report = f"{sum(units for _, units in orders)} units\n"
        created = await call(client, "create_file", name="report.md", content=report)
        assert (await call(client, "read_file", path=created["attached"]))["text"] == report
