# Debian with Python and git. Some tools answer differently without git, and most machines have it.
ARG BASE=python:3.13-slim
FROM ${BASE}
RUN command -v git || { \
        apt-get update \
        && apt-get install --yes --no-install-recommends git \
        && rm -rf /var/lib/apt/lists/*; \
    }
