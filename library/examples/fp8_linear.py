"""Two linear layers whose GEMMs are all in FP8, trained beside the same layers in BF16.

python fp8_linear.py    # on a Hopper card if there is one, and otherwise on the emulator
"""

import sys

import stepgemm
import torch

TOKENS, WIDTH = 128, 128
STEPS = 16
LEARNING_RATE = 0.01
NOISE = 0.3  # in the targets, so that the loss has a floor
GREATEST_GAP = 0.05  # between the two losses, at any step


def train(in_fp8: bool, device: str) -> list[float]:
    """Fits two layers to a noisy linear map, and returns each step's loss."""
    torch.manual_seed(0)
    teacher = torch.randn(WIDTH, WIDTH, device=device) / WIDTH**0.5
    first, second = (torch.nn.Linear(WIDTH, WIDTH, device=device) for _ in range(2))
    model = torch.nn.Sequential(first, torch.nn.GELU(), second)
    if in_fp8:
        stepgemm.nn.convert(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE)

    losses = []
    for _ in range(STEPS):
        x = torch.randn(TOKENS, WIDTH, device=device)
        target = x @ teacher.T + NOISE * torch.randn_like(x)
        with torch.autocast(device, torch.bfloat16):
            y = model(x)
        loss = (y.float() - target).square().mean()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    has_hopper = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
    device = "cuda" if has_hopper else "cpu"
    fp8, bf16 = train(True, device), train(False, device)

    print("step    FP8   BF16")
    for step in range(0, STEPS, 3):
        print(f"{step:4} {fp8[step]:6.3f} {bf16[step]:6.3f}")
    gap = (torch.tensor(fp8) / torch.tensor(bf16) - 1).abs().max().item()
    if not (gap < GREATEST_GAP and fp8[-1] < fp8[0] / 2):
        sys.exit(f"The loss in FP8 did not fall with BF16's: they differ by up to {gap:.1%}.")
    print(f"On {device}, the loss in FP8 follows BF16's to within {gap:.1%}.")


if __name__ == "__main__":
    main()
