"""The only caller of models: chat, embeddings, descriptions and tags."""
