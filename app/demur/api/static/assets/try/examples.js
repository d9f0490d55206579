// Each example is what the form's fields hold.

const POLICY = `Orders ship within two working days. Delivery is free for orders over $50.

You can return an item within 30 days of delivery. Refunds go back to the card that you paid with.`;

export const EXAMPLES = {
  "One wrong sentence": {
    question: "What is your returns policy?",
    passages: POLICY,
    answer: "Refunds go back to the card that you paid with. You can return an item within 90 days of delivery.",
  },
  "A chat": {
    earlier: "User: I'm about to order a lamp for $80.\nAssistant: Good choice! How can I help?",
    question: "When will it ship, and what does delivery cost?",
    passages: POLICY,
    answer: "Happy to help!\n\n- Orders ship within **two working days**.\n- Delivery is **free** for orders over $50.",
  },
  "A JSON answer": {
    question: "Extract the invoice's details.",
    passages: "Invoice 2041 from Harbour Lighting. The total is $480, due on 12 March.",
    answer: '{\n  "supplier": "Harbour Lighting",\n  "total": 840,\n  "due": "12 March"\n}',
  },
  "Multiple choice": {
    kind: "options",
    question: "Which gas do plants take in for photosynthesis?",
    choices: "Oxygen\nNitrogen\nCarbon dioxide\nHelium",
    answer: "C",
  },
};
