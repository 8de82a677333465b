FROM python:3.11-slim

RUN pip install --no-cache-dir uv
COPY . /opt/kcmc
RUN uv pip install --system --no-cache /opt/kcmc

# The container runs as whoever owns the mounted folder, who has no entry in /etc/passwd.
ENV HOME=/tmp USER=kcmc
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["kcmc"]
CMD ["--help"]
