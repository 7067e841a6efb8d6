import subprocess

from workbench.verify.shared_input import SharedInput


def test_each_run_reads_all_of_a_long_pipe():
    with subprocess.Popen(["seq", "100000"], stdout=subprocess.PIPE) as source:
        shared = SharedInput(source.stdout.fileno())
        for command, expected in ((["head", "-1"], b"1\n"), (["wc", "-l"], b"100000\n")) * 2:
            with shared.opened() as stdin:
                assert subprocess.check_output(command, stdin=stdin) == expected


def test_each_run_reads_a_file_from_where_it_stood(tmp_path):
    (tmp_path / "input").write_text("skip rest")
    with (tmp_path / "input").open("rb", buffering=0) as file:
        file.read(5)
        shared = SharedInput(file.fileno())
        for _ in range(2):
            with shared.opened() as stdin:
                assert subprocess.check_output("cat", stdin=stdin) == b"rest"
