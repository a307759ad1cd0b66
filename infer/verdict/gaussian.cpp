#include "infer/verdict/gaussian.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace vqood {

namespace {

using StoredMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double shrinkage = 0.1;
/// A dimension that hardly varied in training, such as a dead channel, must not drown the others.
constexpr double least_variance_share = 0.05;
constexpr double least_variance = 1e-8;

}  // namespace

Gaussian Gaussian::fit(const std::vector<std::vector<float>>& samples) {
  const Eigen::Index size = std::ssize(samples.front());
  Eigen::MatrixXd centred(size, std::ssize(samples));
  for (Eigen::Index i = 0; i < centred.cols(); ++i) {
    centred.col(i) = Eigen::VectorXf::Map(samples[i].data(), size).cast<double>();
  }
  const Eigen::VectorXd mean = centred.rowwise().mean();
  centred.colwise() -= mean;

  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(size, size);
  const auto freedom = static_cast<double>(std::max<Eigen::Index>(centred.cols() - 1, 1));
  covariance.selfadjointView<Eigen::Lower>().rankUpdate(centred, 1 / freedom);
  const Eigen::ArrayXd variances = covariance.diagonal();
  covariance *= 1 - shrinkage;
  covariance.diagonal().array() +=
      shrinkage * (variances + least_variance_share * variances.mean() + least_variance);

  Gaussian fitted{{mean.begin(), mean.end()}, std::vector<float>(size * size)};
  const Eigen::MatrixXd factor = covariance.llt().matrixL();
  StoredMatrix::Map(fitted.factor.data(), size, size) = factor.cast<float>();
  return fitted;
}

std::vector<float> Gaussian::whiten(std::vector<float> sample) const {
  const Eigen::Index size = std::ssize(mean);
  auto whitened = Eigen::VectorXf::Map(sample.data(), size);
  whitened -= Eigen::VectorXf::Map(mean.data(), size);
  StoredMatrix::Map(factor.data(), size, size)
      .triangularView<Eigen::Lower>()
      .solveInPlace(whitened);
  return sample;
}

}  // namespace vqood
