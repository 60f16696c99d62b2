FROM python:3.12-slim

RUN useradd --uid 10001 --create-home sigfactor \
    && install --directory --owner sigfactor --mode 700 /data \
    && install --directory --owner sigfactor /var/cache/sigfactor \
    && python -m venv /opt/sigfactor
ENV PATH=/opt/sigfactor/bin:$PATH \
    SIGFACTOR_CACHE_DIR=/var/cache/sigfactor \
    SIGFACTOR_DATA_DIR=/data \
    SIGFACTOR_HOST=0.0.0.0

COPY requirements.txt requirements-font.txt /src/
RUN pip install --no-cache-dir --require-hashes --requirement /src/requirements-font.txt \
    && pip install --no-cache-dir --requirement /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src && rm -r /src

USER sigfactor
# Kernels are cached by processor model. On another model a worker compiles them as it starts.
RUN sigfactor compile

VOLUME /data
EXPOSE 8000
ENTRYPOINT ["sigfactor"]
CMD ["serve"]
