"""Documents of version 2. Older ones are upgraded as they are read, so no row changes.

The revision is still needed: it makes an earlier Demur refuse a ledger whose new rows it could not read.
"""

revision = "2"
down_revision = "1"


def upgrade() -> None:
    pass
