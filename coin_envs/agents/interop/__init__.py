"""Networks from Stable-Baselines3, torch and ONNX. These libraries are imported only when a spec needs them."""
