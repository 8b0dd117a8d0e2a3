"""What a model is given of a tool's result."""

import base64
import io
import json

import pytest
from mcp import types
from PIL import Image as Pictures

from graphify_core.mcp.replies import Image, parts_of

ROWS = [{"id": 1, "name": "Ana"}, {"id": 2, "name": "Bo"}]


def parts(*blocks, data=None):
    content = [types.TextContent(text=each) if isinstance(each, str) else each for each in blocks]
    return parts_of(types.CallToolResult(content=content, structured_content=data))


def picture(kind, size=(2, 2), mode="RGB", **options):
    Pictures.new(mode, size).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def image(content, stated="image/png"):
    return types.ImageContent(data=base64.b64encode(content).decode(), mime_type=stated)


@pytest.mark.parametrize("data", [{"rows": ROWS}, ROWS, {"ids": [2]}, 0])
def test_structured_content_that_the_text_lacks_is_shown(data):
    assert parts("Found 2 rows.", data=data) == ["Found 2 rows.", json.dumps(data)]
    assert parts(" ", data=data) == [json.dumps(data)]


@pytest.mark.parametrize(
    ("texts", "data"),
    [
        ([json.dumps({"rows": ROWS, "n": 2}, indent=2)], {"n": 2, "rows": ROWS}),
        (["Done."], {"result": "Done."}),
        (["7"], {"result": 7}),
        (list(map(json.dumps, ROWS)), {"result": ROWS}),
    ],
)
def test_structured_content_is_not_repeated(texts, data):
    assert parts(*texts, data=data) == texts


def test_an_image_is_not_repeated_as_text():
    block = image(picture("png") + bytes(300))
    assert parts(block, data={"file": {"data": block.data}, "page": 1}) == [
        Image(block.data, "image/png"),
        '{"file": {"data": "(see above)"}, "page": 1}',
    ]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("png", {}),
        ("gif", {}),
        ("jpeg", {}),
        ("jpeg", {"progressive": True}),
        ("webp", {}),
        ("webp", {"lossless": True}),
        ("webp", {"mode": "RGBA"}),
    ],
)
def test_an_image_goes_by_its_bytes_and_its_size(kind, options):
    block = image(picture(kind, (8000, 2), **options), "image/jpg")
    assert parts(block) == [Image(block.data, f"image/{kind}")]
    for size in ((8001, 2), (2, 8001)):
        assert "is not shown" in parts(image(picture(kind, size, **options)))[0]


@pytest.mark.parametrize("fault", ["svg", "bmp", "empty", "cut", "large", "not base64"])
def test_an_image_that_a_provider_would_refuse_becomes_a_note(fault):
    contents = {
        "svg": b"<svg/>",
        "bmp": picture("bmp"),
        "empty": b"",
        "cut": picture("jpeg")[:30],
        "large": picture("png") + bytes(4_000_000),
    }
    data = image(contents[fault]).data if fault in contents else "é"
    blob = types.BlobResourceContents(uri="file:///a", blob=data, mime_type="image/png")
    note = "(An image of type image/png is not shown, because of its format or size.)"
    blocks = (
        types.ImageContent(data=data, mime_type="image/png"),
        types.EmbeddedResource(resource=blob),
    )
    assert parts(*blocks) == [note, note]
