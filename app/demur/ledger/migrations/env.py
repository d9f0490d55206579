"""Alembic's entry point. `Database` calls it with a connection that is already in a transaction."""

from alembic import context

context.configure(context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
