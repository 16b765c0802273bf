"""What the searches may assume: clock bounds, which reductions a question allows, and what each outcome proves."""
