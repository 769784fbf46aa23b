"""Every rendered loop compiles, which needs NVRTC but no GPU."""

import sys

import pytest

from riesz import InputError, kernels
from riesz.engines.cuda_engine.launch import product_layout, render
from riesz.kernels.folded import Folded
from riesz.runtime.devices import to_device
from tests.engines.formulas import CASES
from tests.kernels.catalogue import KERNELS

FORMULAS = {name: make(3) for name, (make, _) in CASES.items()} | {
    repr(kernel): kernel.formula(2) for kernel in KERNELS if isinstance(kernel, Folded)
}


def assert_compiles(source):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="NVRTC is not installed")
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"loop.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=compute_90"])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(program)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("name", FORMULAS)
def test_every_formula_compiles(name, dtype):
    formula = FORMULAS[name]
    step, finish = formula.step_program.code, formula.finish_program.code
    for loop in ("multiply", "multiply_expanded"):
        layout = product_layout(3, 2, 8, loop != "multiply") | {"ROWS": 1, "UNROLL": 1}
        assert_compiles(render(loop, step, finish, dtype, START=formula.start, **layout))
    assert_compiles(render("fill", step, finish, dtype, START=formula.start, ROWS=2))


def test_a_broken_loop_does_not_compile():
    formula = kernels.Gaussian().formula(1)
    with pytest.raises(AssertionError, match="START"):
        assert_compiles(render("fill", formula.step_program.code, formula.finish_program.code, "d"))


def test_the_gpu_without_cupy_is_a_clear_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(InputError, match=r"needs CuPy.*\[cuda\]"):
        to_device([1.0], "cuda")
