"""Logs as other tools export them: ragas, DeepEval, Langfuse, LangSmith and OpenAI."""
