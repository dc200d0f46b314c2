from tests.support import write

DAY = "number,tail,origin,destination,departure,duration\n1,N1,JFK,BOS,9:00,60\n2,N1,BOS,JFK,10:45,60\n"


def test_connections_and_rates_are_options(rubi, tmp_path):
    # The schedule lies in the scenario's folder, under the name of one of its optional files.
    command = "scenario", write(tmp_path / "flights.csv", DAY), "--date", "2024-09-06", "--out", tmp_path
    rates = write(tmp_path / "rates.csv", "airport,arrivals\nBOS,30\n")
    assert "Airport rates: BOS arrivals" in rubi(*command, "--turnaround", 40, "--airport-rates", rates)
    assert (tmp_path / "connections.csv").read_text() == "flight,next,slack\n1,2,5\n"
    assert "BOS arrivals,30,,,60\n" in (tmp_path / "sectors.csv").read_text()
    rubi(*command, "--no-connections", "--airport-rates", 0.9)
    assert not (tmp_path / "connections.csv").exists() and (tmp_path / "flights.csv").read_text() == DAY
    assert "is for flight schedules" in rubi("solve", tmp_path, "--turnaround", 40, fails=True)
