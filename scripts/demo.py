"""Install the project into .venv, and show what it does. The pictures go into results/."""

from environments import prepare, run

TOUR = {
    "A generated day, planned by RUBI with difference rewards": "solve --flights 8000 --method rubi --out results/rubi",
    "The same day, planned by log-linear learning": "solve --flights 8000 --out results/log-linear",
    "Roles emerge when agents share reward": "train rubi/Switch3-v0 --reward counterfactual --out results/roles",
}

if __name__ == "__main__":
    rubi = prepare(".venv", ["--editable", "."]) / "rubi"
    for title, command in TOUR.items():
        print(f"\n== {title}\n$ rubi {command}", flush=True)
        run(rubi, *command.split())
