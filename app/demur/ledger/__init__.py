"""The SQL database of decisions, reviews, verdicts and pending deliveries. No other package writes SQL.

Operations are plain functions of a connection. `Database.read` and `Database.write` run one in a transaction.
"""
