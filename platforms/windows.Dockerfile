# Windows Server Core with Python. It has no git, and results say so.
# Process isolation needs a base of the host's own release, such as python:3.13-windowsservercore-ltsc2022.
ARG BASE=python:3.13-windowsservercore
FROM ${BASE}
