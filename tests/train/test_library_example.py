import subprocess

from support.program import FOVEA


def test_the_two_input_example_learns_and_resumes(tmp_path):
    line = [FOVEA.resolve().parent / "two_inputs", tmp_path / "run"]
    first, second = (subprocess.run(line, capture_output=True, text=True, check=True) for _ in "12")
    # Either input alone leaves an error of about 25 %.
    assert float(first.stdout.split("relative_error")[1]) < 0.08
    assert "resuming from step 192" in second.stderr and second.stdout == first.stdout
