"""A shop's help desk: a small model that is shown its instructions and one section of policy."""

import re
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-base"
PROMPT = Path(__file__).with_name("prompt.md").read_text()
SECTIONS = {title: " ".join(text.split()) for title, text in re.findall(r"# (.+)\n([^#]*)", PROMPT)}

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)


def answer(topic, question):
    prompt = f"{SECTIONS['Instructions']}\n\nPolicy: {SECTIONS[topic]}\n\nQuestion: {question}"
    inputs = tokenizer(prompt, return_tensors="pt")
    reply = model.generate(**inputs, do_sample=True, temperature=1.0, max_new_tokens=10)
    return tokenizer.decode(reply[0], skip_special_tokens=True)
