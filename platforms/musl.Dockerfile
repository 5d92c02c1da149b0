# Alpine with Python and git. Some tools answer differently without git, and most machines have it.
ARG BASE=python:3.13-alpine
FROM ${BASE}
RUN command -v git || apk add --no-cache git
