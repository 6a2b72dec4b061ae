"""Reading text: numbers, quantities, dates, sentences, words and documents."""
