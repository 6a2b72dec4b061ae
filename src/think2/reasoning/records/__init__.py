"""What a question, an attempt and an answer are made of. Data only."""
