"""The worked examples that lead a surrogate's prompts. `bench/` measures what they are worth."""

# Question, options and the right letter. Each letter is right once, which evens out a small model's likings.
CHOICES = (
    ("Which organ filters waste out of the blood?", ("Lung", "Kidney", "Heart", "Stomach"), "B"),
    ("A price rises from 40 to 50. By how much has it risen?", ("10%", "15%", "20%", "25%"), "D"),
    (
        "Which branch of government interprets the law?",
        ("The judiciary", "The executive", "The legislature", "The press"),
        "A",
    ),
    (
        "An argument that attacks the speaker instead of the claim is called",
        ("a false dilemma", "a slippery slope", "ad hominem", "begging the question"),
        "C",
    ),
)

# Question, proposed answer and whether it is right. Without these, a small model says about 0.5 to everything.
JUDGEMENTS = (
    ("How many legs does a spider have?", "Six", False),
    ("Which planet is closest to the Sun?", "Mercury", True),
    ("What is the chemical symbol of gold?", "Au", True),
    ("Who wrote Pride and Prejudice?", "Charles Dickens", False),
)

# The same, by their context. Without these, it pays little heed to one that contradicts the answer.
JUDGEMENTS_IN_CONTEXT = {
    "Orders are refunded in full within 30 days of delivery.": ("How long do I have to get a refund?", "30 days", True),
    "The museum is closed on Tuesdays and open on all other days.": ("When is the museum closed?", "On Sundays", False),
    "The bridge was designed in steel, but built of granite.": ("What is the bridge made of?", "Granite", True),
    "The survey found that cost was the main reason for leaving.": (
        "Why did most customers leave?",
        "Poor service",
        False,
    ),
}

# Context, question, one statement from an answer, and whether the context supports it.
STATEMENTS = (
    ("The ferry leaves at 8 and takes two hours.", "Tell me about the ferry.", "The ferry has a cafe on board.", False),
    ("The pool opens in May. Entry is free for children.", "Tell me about the pool.", "Children pay nothing.", True),
)
