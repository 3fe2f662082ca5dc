# docker build -t earmark .                                        the model goes in /models
# docker build -t earmark --build-arg MODEL=parakeet-tdt-0.6b-v3 . the model is in the image
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
RUN python3 -m venv /opt/earmark
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE* ./
COPY scripts/fetch_vad.py scripts/
COPY service service
RUN /opt/earmark/bin/pip install --no-cache-dir --constraint constraints.txt .

# A stage of its own, so that the image gets the built graphs and not the download.
FROM build AS model
ARG MODEL=""
RUN mkdir /models && if [ -n "$MODEL" ]; then \
        /opt/earmark/bin/earmark pull --cache-dir /models --model "$MODEL"; \
    fi

FROM ${BASE}
ARG MODEL=""
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp earmark
COPY --from=model --chown=10001:10001 /models /models
COPY --from=build /opt/earmark /opt/earmark
ENV PATH=/opt/earmark/bin:$PATH \
    EARMARK_HOST=0.0.0.0 \
    EARMARK_MODEL=$MODEL \
    EARMARK_CACHE_DIR=/models \
    HF_HOME=/models/hub
USER 10001:10001
EXPOSE 8000
# The first start may have to download and build the model.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30m \
    CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('EARMARK_PORT') or 8000)); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["earmark"]
CMD ["serve"]
