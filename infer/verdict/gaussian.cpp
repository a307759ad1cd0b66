#include "infer/verdict/gaussian.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace vqood {

namespace {

using StoredMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double slope_penalty = 2;
constexpr double shrinkage = 0.1;
/// A dimension that hardly varied in training, such as a dead channel, must not drown the others.
constexpr double least_variance_share = 0.05;
constexpr double least_variance = 1e-8;

Eigen::VectorXd widened(const std::vector<float>& values) {
  return Eigen::VectorXf::Map(values.data(), std::ssize(values)).cast<double>();
}

std::vector<float> stored(const Eigen::MatrixXd& matrix) {
  const StoredMatrix rows = matrix.cast<float>();
  return {rows.data(), rows.data() + rows.size()};
}

}  // namespace

Gaussian Gaussian::fit(const std::vector<Sample>& samples) {
  const Eigen::Index count = std::ssize(samples);
  const Eigen::Index slopes = std::ssize(samples.front().terms);
  Eigen::MatrixXd terms = Eigen::MatrixXd::Ones(count, 1 + slopes);
  Eigen::MatrixXd values(count, std::ssize(samples.front().values));
  for (Eigen::Index i = 0; i < count; ++i) {
    terms.row(i).tail(slopes) = widened(samples[i].terms);
    values.row(i) = widened(samples[i].values);
  }
  Eigen::MatrixXd products = terms.transpose() * terms;
  products.diagonal().tail(slopes).array() += slope_penalty;
  const Eigen::MatrixXd mean = products.llt().solve(terms.transpose() * values);
  values -= terms * mean;

  Eigen::MatrixXd covariance = values.transpose() * values;
  covariance /= static_cast<double>(std::max<Eigen::Index>(count - 1, 1));
  const Eigen::ArrayXd variances = covariance.diagonal();
  covariance *= 1 - shrinkage;
  covariance.diagonal().array() +=
      shrinkage * (variances + least_variance_share * variances.mean() + least_variance);
  return {stored(mean), stored(covariance.llt().matrixL())};
}

bool Gaussian::fits(const Sample& sample) const {
  const std::size_t size = sample.values.size();
  return mean.size() == (1 + sample.terms.size()) * size && factor.size() == size * size;
}

std::vector<float> Gaussian::residuals(const Sample& sample) const {
  const std::size_t size = sample.values.size();
  std::vector<float> gaps(size);
  for (std::size_t i = 0; i < size; ++i) {
    double gap = sample.values[i] - mean[i];
    for (std::size_t term = 0; term < sample.terms.size(); ++term) {
      gap -= sample.terms[term] * mean[(1 + term) * size + i];
    }
    const float* row = &factor[i * size];
    for (std::size_t earlier = 0; earlier < i; ++earlier) gap -= row[earlier] * gaps[earlier];
    gaps[i] = static_cast<float>(gap / row[i]);
  }
  return gaps;
}

}  // namespace vqood
