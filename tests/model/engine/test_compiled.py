import subprocess
import sys

KERNEL = (
    "from bmix_core.model.engine.compiled import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
)


def test_the_cache_follows_constants_and_kernels_in_other_files(tmp_path):
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import one", "two", "2 * one()"))

    def answer(floor, body):
        (tmp_path / "limits.py").write_text(f"FLOOR = {floor}")
        inner, text = tmp_path / "inner.py", KERNEL.format("from limits import FLOOR", "one", body)
        if not inner.exists() or inner.read_text() != text:
            inner.write_text(text)
        script = "from outer import two; print(two(), len(two.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path).split()

    assert [answer(2, "FLOOR"), answer(2, "FLOOR")] == [[b"4", b"0"], [b"4", b"1"]]
    assert answer(3, "FLOOR")[0] == b"6"
    assert answer(3, "FLOOR + 1")[0] == b"8"
