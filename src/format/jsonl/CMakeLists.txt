barn_part(jsonl)
barn_register(sinks jsonl)
