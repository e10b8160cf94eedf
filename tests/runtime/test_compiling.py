"""What is kept of compiled kernels."""

import subprocess
import sys

KERNEL = "from inspector.runtime.compiling import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"


def test_a_kept_kernel_follows_what_it_takes_from_other_files(tmp_path):
    (package := tmp_path / "plant").mkdir()
    imports = "from plant.inner import inner\nfrom plant.sizes import SIDE_PX"
    (package / "outer.py").write_text(KERNEL.format(imports, "outer", "inner() + SIDE_PX"))
    program = "from plant.outer import outer; print(outer(), len(outer.stats.cache_hits))"

    def result_and_hits(inner, side_px):
        (package / "inner.py").write_text(KERNEL.format("", "inner", inner))
        (package / "sizes.py").write_text(f"SIDE_PX = {side_px}")
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    runs = (1, 10), (1, 10), (2, 10), (2, 20)
    assert [result_and_hits(*each) for each in runs] == ["11 0", "11 1", "12 0", "22 0"]
