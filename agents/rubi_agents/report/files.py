"""The names of the files of a report."""

PAGE, MARKDOWN, LATEX = "report.html", "table.md", "table.tex"
AGGREGATES, PROFILES, CURVES, TEAM_SIZE = "aggregates.png", "profiles.png", "curves.png", "team_size.png"
FILES = (PAGE, MARKDOWN, LATEX, AGGREGATES, PROFILES, CURVES, TEAM_SIZE)
