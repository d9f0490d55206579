"""Plain types, which import nothing else of Demur's."""
