"""Closed surfaces and the contacts between them: the one contact model behind planning, setup and crown fitting."""
