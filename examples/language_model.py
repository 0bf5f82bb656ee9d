"""Seats a Hugging Face chat model in Which Coin, and prints its score and its share of illegal replies.

It needs `pip install torch transformers`. Usage: python language_model.py [GAMES] [MODEL]
"""

import sys

from transformers import pipeline

import coin_envs

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class ChatModel:
    """Replies to each prompt as the first message of a new chat, and counts its replies."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.generate = pipeline("text-generation", name, dtype="float32")
        self.replies = 0

    def __call__(self, prompts: list[str]) -> list[str]:
        # The model continues a reply that has been begun for it. That keeps a small one to the point.
        chats = [
            [{"role": "user", "content": prompt}, {"role": "assistant", "content": "The legal action I choose is:"}]
            for prompt in prompts
        ]
        outputs = self.generate(chats, max_new_tokens=12, do_sample=False, return_full_text=False)
        self.replies += len(prompts)
        # The model may run on, so only its first line is its answer.
        return [output[0]["generated_text"].strip().partition("\n")[0] for output in outputs]


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    model = ChatModel(sys.argv[2] if len(sys.argv) > 2 else MODEL)
    # With illegal="random", a reply that names no legal action gets a random one, and doesn't lose the game at once.
    result = coin_envs.evaluate("WhichCoin-v0", coin_envs.TextAgent(model), "random", games, illegal="random")
    illegal = result.illegal_actions[0]
    print(f"Against random: {result.score:.3f} (95% interval {result.low:.3f} to {result.high:.3f})")
    print(f"Illegal replies: {illegal} of {model.replies} ({illegal / model.replies:.0%})")
