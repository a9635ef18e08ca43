FROM python:3.14-slim-trixie AS build
WORKDIR /src
COPY requirements.txt .
RUN python -m venv /opt/bmix
RUN /opt/bmix/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/bmix/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim-trixie
COPY --from=build /opt/bmix /opt/bmix
# The install is read-only, so whatever is written at run time goes to /tmp.
ENV PATH=/opt/bmix/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
USER 10001:10001
WORKDIR /data
EXPOSE 8501
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=4)"]
ENTRYPOINT ["bmix"]
CMD ["app", "--address", "0.0.0.0", "--port", "8501"]
