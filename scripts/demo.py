"""Install the project into .venv, and train 96 agents on each of three rewards. The results go into results/demo."""

from environments import prepare, run

COMMAND = "train rubi/Relay96-v0 --reward local team difference --steps 10000 --out results/demo"

if __name__ == "__main__":
    rubi = prepare(".venv", ["--editable", ".[demo]"]) / "rubi"
    print(f"$ rubi {COMMAND}", flush=True)
    run(rubi, *COMMAND.split())
