from workbench.libraries.support import INCLUDE_DIR


def test_each_header_that_is_copied_into_a_port_carries_the_licence():
    ascend = INCLUDE_DIR.parents[1] / "backends/ascend/convert/include"
    headers = [*INCLUDE_DIR.rglob("*.h"), *ascend.rglob("*.h")]
    assert len(headers) > 50
    assert [one.name for one in headers if "Identifier: MIT" not in one.read_text()[:200]] == []
