FROM python:3.11.13-slim-bookworm AS build
# On Arm, pycld2 and faust-streaming have no wheels. The compiler stays out of the final image.
RUN apt-get update && apt-get install -y --no-install-recommends g++
WORKDIR /src
COPY pyproject.toml README.md ./
COPY topics topics
COPY streamstylo streamstylo
RUN python -m venv /opt/streamstylo && /opt/streamstylo/bin/pip install --no-cache-dir --prefer-binary ".[registry]"

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home streamstylo \
    && install -d -o streamstylo -g streamstylo /var/cache/streamstylo /data
COPY --from=build /opt/streamstylo /opt/streamstylo
ENV PATH=/opt/streamstylo/bin:$PATH \
    STREAMSTYLO_CACHE=/var/cache/streamstylo \
    NUMBA_CACHE_DIR=/data/numba \
    STREAMSTYLO_BIND=0.0.0.0 \
    STREAMSTYLO_KAFKA_STATE_FOLDER=/data \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1
USER 10001:10001
WORKDIR /data
# English only by default: spaCy's Spanish model is GPL-3.0, and its Greek one is for non-commercial use.
ARG SPACY_LANGUAGES=en
RUN python -m streamstylo.text.spacy_models $SPACY_LANGUAGES
# Proves the install, and compiles the Numba code. A new Docker volume on /data starts with a copy of it.
RUN streamstylo demo > /dev/null
EXPOSE 6066
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
    CMD python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6066/healthz', timeout=5)"
ENTRYPOINT ["streamstylo"]
CMD ["run"]
