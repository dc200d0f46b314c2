"""Install the project into .venv, and plan the generated day."""

from environments import prepare, run

if __name__ == "__main__":
    run(prepare(".venv", ["--editable", "."]) / "rubi", "solve", "--out", "results")
