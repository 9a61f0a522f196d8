# The course without CUDA, for any laptop that runs containers. See docs/learn/laptops.md.
FROM debian:13-slim
RUN --mount=target=/source,readwrite /source/scripts/container.sh
USER learner
WORKDIR /home/learner
CMD ["bash"]
