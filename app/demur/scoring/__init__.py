"""The one path: question and answer → signals, asked side by side → policy → decision."""
